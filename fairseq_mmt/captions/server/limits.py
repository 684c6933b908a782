"""What the server takes at most. docs/translating/review-page.md states the same."""

REQUEST_BYTES = 48 * 2**20
PICTURE_BYTES = 35 * 2**20  # which fit a request as a data: URL
WAITING_REQUESTS = 64
TEXTS = 1000  # in one request
CHARACTERS = 10_000  # of one text
ALTERNATIVES = 10

REVIEW_ROWS = 50_000
FILE_BYTES = 2**30
REVIEW_BYTES = 50 * 2**30
REVIEW_FILES = 150_000
SPARE_DISK_BYTES = 200 * 2**20  # which uploads leave free, so that edits can still be stored
TRANSLATION_CHARACTERS = 30_000  # a workbook's cell holds 32,767
