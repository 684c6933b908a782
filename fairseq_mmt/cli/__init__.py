"""``fairseq-mmt``: one file per subcommand. Each imports its work only when it runs."""
