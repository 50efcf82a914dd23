"""Set-ups that take too long for CI. `make test-production` runs them."""
