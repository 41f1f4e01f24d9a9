"""GeneMANIA: label propagation over a weighted sum of networks (Mostafavi et al. 2008)."""
