"""What every layer needs: errors, argument checks, frozen input, text and atomic writes."""
