"""The papers that underlearn replicates: their experiments, figures and claims."""
