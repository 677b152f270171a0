"""Random models of real architectures, small enough to build in a test."""

import torch
import transformers as tf
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

SPECIAL = ["<pad>", "<end>", "<image>", "<video>", "<start>", "<stop>", "<global-img>"]
SPECIAL += ["<fake_token_around_image>", "<end_of_utterance>"]
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 2}
TEXT = SIZES | {"vocab_size": 112, "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": None}
# Large weights, so that replies depend on the image and on every position.
CHAT = TEXT | {"num_key_value_heads": 2, "initializer_range": 0.3}
VISION = SIZES | {"image_size": 16, "patch_size": 4, "initializer_range": 0.3}


def tokenizer():
    """One token a character."""
    characters = ["\n", *map(chr, range(32, 127))]
    vocabulary = {token: index for index, token in enumerate(SPECIAL + characters)}
    inner = Tokenizer(models.WordLevel(vocabulary, unk_token="?"))
    inner.pre_tokenizer = pre_tokenizers.Split(Regex("."), "isolated")
    inner.decoder = decoders.Fuse()
    names = {"image_token": "<image>", "video_token": "<video>"}
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=inner,
        pad_token="<pad>",
        eos_token="<end>",
        extra_special_tokens=SPECIAL[4:],
        **names,
    )


def template(image):
    return (
        "{% for m in messages %}{{ m.role }}: {% for part in m.content %}"
        f"{{{{ part.text if part.type == 'text' else '{image}' }}}}{{% endfor %}}<end>"
        "{% endfor %}{{ 'assistant: ' if add_generation_prompt }}"
    )


def smolvlm():
    config = tf.Idefics3Config(
        text_config=CHAT | {"model_type": "llama"},
        vision_config=VISION,
        image_token_id=2,
        pad_token_id=0,
        initializer_range=0.3,
    )
    edges = {"size": {"longest_edge": 32}, "max_image_size": {"longest_edge": 16}}
    processor = tf.Idefics3Processor(
        tf.Idefics3ImageProcessor(**edges), tokenizer(), 4, template("<image>")
    )
    return tf.Idefics3ForConditionalGeneration(config), processor


def qwen():
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    vision = {"depth": 2, "num_heads": 2, "out_hidden_size": 32, "fullatt_block_indexes": [1]}
    config = tf.Qwen2_5_VLConfig(
        text_config=CHAT | {"rope_parameters": rope},
        vision_config=vision | {k: VISION[k] for k in ("hidden_size", "initializer_range")},
        image_token_id=2,
        video_token_id=3,
        vision_start_token_id=4,
        vision_end_token_id=5,
    )
    processor = tf.Qwen2_5_VLProcessor(
        tf.Qwen2VLImageProcessor(size={"shortest_edge": 56**2, "longest_edge": 112**2}),
        tokenizer(),
        tf.Qwen2VLVideoProcessor(),
        template("<start><image><stop>"),
    )
    return tf.Qwen2_5_VLForConditionalGeneration(config), processor


def onevision():
    """It tiles an image only if that is the only one in its conversation."""
    grids = {"image_grid_pinpoints": [[16, 32], [32, 32]]}
    config = tf.LlavaOnevisionConfig(
        text_config=CHAT | {"model_type": "qwen2"},
        vision_config=VISION | {"model_type": "siglip_vision_model"},
        image_token_index=2,
        video_token_index=3,
        **grids,
    )
    processor = tf.LlavaOnevisionProcessor(
        tf.LlavaOnevisionImageProcessor(size={"height": 16, "width": 16}, **grids),
        tokenizer(),
        tf.LlavaOnevisionVideoProcessor(),
        num_image_tokens=16,
        vision_feature_select_strategy="full",
        chat_template=template("<image>"),
    )
    return tf.LlavaOnevisionForConditionalGeneration(config), processor


def llama():
    """Llama 3.2 Vision, whose text attends to images that are not among its tokens."""
    vision = {"num_global_layers": 1, "intermediate_layers_indices": [0], "vision_output_dim": 64}
    config = tf.MllamaConfig(
        text_config=CHAT | {"cross_attention_layers": [1], "bos_token_id": 4},
        vision_config=VISION | vision,
        image_token_index=2,
    )
    model = tf.MllamaForConditionalGeneration(config)
    for name, parameter in model.named_parameters():
        if name.endswith("_gate"):  # they start at zero, which hides the image
            parameter.data.fill_(1)
    model.model.multi_modal_projector.weight.data.normal_(0, 0.3)
    words = tokenizer()
    words.bos_token = "<start>"
    images = tf.MllamaImageProcessor(size={"height": 16, "width": 16})
    return model, tf.MllamaProcessor(images, words, template("<image>"))


def thinker():
    """As in Qwen3.5, its template opens a thought. As in Gemma 4, the tags are special tokens."""
    model, processor = smolvlm()
    processor.tokenizer.add_tokens(["<think>", "</think>"], special_tokens=True)
    processor.chat_template += (
        "{{ ('<think></think>' if enable_thinking is false else '<think>') "
        "if add_generation_prompt }}"
    )
    return model, processor


def siglip():
    model = tf.SiglipModel(tf.SiglipConfig(text_config=TEXT, vision_config=VISION))
    model.logit_scale.data.fill_(3)
    images = tf.SiglipImageProcessor(size={"height": 16, "width": 16})
    return model, tf.SiglipProcessor(images, tokenizer())


def save(build, folder, seed=0):
    torch.manual_seed(seed)
    for part in build():
        part.save_pretrained(folder)
    return folder
