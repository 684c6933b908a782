"""Translation from raw text and a photograph, with the ready translator or an exported model."""
