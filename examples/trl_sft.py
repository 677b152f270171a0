"""Fine-tuning on endless slant questions: `python examples/trl_sft.py --output_dir runs/sft`.

It takes the flags of TRL's SFTConfig, and --model.
"""

from trl import SFTConfig, SFTTrainer, TrlParser

import trompe

parser = TrlParser(SFTConfig)
parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
parser.set_defaults(max_steps=1000)
config, own = parser.parse_args_into_dataclasses()
config.max_length = None  # with a limit, an image's tokens could get the answer truncated

questions = trompe.questions("slant_controlled", endless=True, seed=config.seed)
lessons = questions.map(
    lambda row: {"completion": [{"role": "assistant", "content": row["answer"]}]}
)

trainer = SFTTrainer(model=own.model, args=config, train_dataset=lessons)
trainer.train()
trainer.save_model()
