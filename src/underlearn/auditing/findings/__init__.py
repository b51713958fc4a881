"""What an audit finds: rates, blind spots, the forecast and its verdict, fixes, and the rejected."""
