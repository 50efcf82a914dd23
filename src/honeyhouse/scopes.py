"""What someone may do. A role says with which data."""

from enum import StrEnum


class Scope(StrEnum):
    """docs/access.md has what each allows."""

    REPORTS = "reports"
    TEMPLATES = "templates"
    SQL = "sql"
    EDIT = "edit"
    DOCUMENTS = "documents"
