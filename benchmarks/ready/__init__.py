"""The figures of docs/ready-translator.md. Run these from the checkout, with MMT_DATA set."""
