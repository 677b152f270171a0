"""GRPO on endless slant questions: `python examples/trl_grpo.py --output_dir runs/grpo`.

It takes the flags of TRL's GRPOConfig, and --model.
"""

from trl import GRPOConfig, GRPOTrainer, TrlParser

import trompe

parser = TrlParser(GRPOConfig)
parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
# The questions are endless and already shuffled.
parser.set_defaults(max_steps=1000, max_completion_length=32, shuffle_dataset=False)
config, own = parser.parse_args_into_dataclasses()

trainer = GRPOTrainer(
    model=own.model,
    args=config,
    train_dataset=trompe.questions("slant_controlled", endless=True, seed=config.seed),
    reward_funcs=trompe.reward,
)
trainer.train()
trainer.save_model()
