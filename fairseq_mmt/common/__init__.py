"""What every other package uses: errors, files, tables, pages and workarounds for fairseq."""
