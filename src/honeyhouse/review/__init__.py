"""What a reviewer is told of a change before it is made: `plan`, and `diff` of everything."""
