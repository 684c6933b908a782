"""Writes in a page's boxes as a person does, since a script's value passes by its key handlers."""


def retype(page, selector, text):
    """Clicks into a box, clears it, and types the text key by key."""
    page.click(selector)
    page.keyboard.press("Control+a")
    page.keyboard.press("Backspace")
    page.keyboard.type(text)


def choose_next(page, selector):
    """Takes a menu's next entry, by typing its name."""
    entry = page.locator(f"{selector} option:checked + option").text_content()
    page.locator(selector).press_sequentially(entry)
    assert page.locator(f"{selector} option:checked").text_content() == entry
