"""clusDCA: diffusion components of proteins and of terms, and a linear map between them."""
