"""The figures of docs/translating/quality.md. Run these from the checkout, with MMT_DATA set."""
