"""From checked columns to a fitted process: features, a posterior, and the market that continues it."""
