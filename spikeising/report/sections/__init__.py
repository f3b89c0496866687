"""What a report, a methods paragraph and a folder of results show of each analysis."""
