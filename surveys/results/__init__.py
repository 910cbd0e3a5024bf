"""Results, planning and publishing: the pages and files that show an analysis."""
