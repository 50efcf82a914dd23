"""The files of a project, read into one validated, frozen model."""
