"""The protein language model ESM-2, which turns a sequence into a vector."""
