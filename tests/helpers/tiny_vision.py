"""A vision Transformer with random weights, saved as transformers publishes one."""

import torch


def tiny_network(family, folder, dtype=torch.float32):
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 16, "image_size": 32, "patch_size": 8}
    torch.manual_seed(1)
    network = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **sizes))
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    network.to(dtype).save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return network.float().eval()
