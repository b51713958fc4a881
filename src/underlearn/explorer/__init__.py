"""The pages of `underlearn explore`, and the local server behind them."""
