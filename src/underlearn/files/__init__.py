"""What every input and output shares: errors, validated models, table readers and safe writes."""
