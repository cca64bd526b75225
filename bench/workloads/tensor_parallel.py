"""The zoo's Llama, split by heads and columns, and how to start ranks on this machine."""

import transformers as tf

from workloads import zoo

# The dimension to shard of each weight. A linear layer's is stored as outputs by inputs.
LAYER_SHARDS = {"*.{q,k,v,gate,up}_proj.weight": 0, "*.{o,down}_proj.weight": 1}
# The output layer is tied to the embedding, so the logits are split by vocabulary.
SHARDS = LAYER_SHARDS | {"*.embed_tokens.weight": 0}

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe"]
# The environment of ranks that talk only through shared memory and the loopback interface, and that
# leave the CPU to others while they wait.
LOCAL_RANKS = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    # A container may forbid reading another process's memory.
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "GLOO_SOCKET_IFNAME": "lo",
}


@zoo.seeded
def llama(tiny: bool) -> zoo.Workload:
    """The zoo's, but the full one has 6 query and 2 key heads for 9 and 3, at the same size."""
    config = zoo._llama_config(tiny)
    if not tiny:
        config.update({"num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 96})
    shape = (2, 11) if tiny else (1, 128)
    inputs = zoo.text_inputs(config.vocab_size, *shape, config.max_position_embeddings)
    return zoo.adapt(tf.LlamaForCausalLM(config), inputs, ["logits"], use_cache=False)
