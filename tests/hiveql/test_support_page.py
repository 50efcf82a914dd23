from tests.hiveql.support_page import PAGE, page


def test_the_page_is_current():
    assert PAGE.read_text() == page(), "Run: python -m tests.hiveql.support_page"
