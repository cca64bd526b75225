"""Programs that are split among the ranks of `torch.distributed`."""
