"""Reading tables and studies, and writing results."""
