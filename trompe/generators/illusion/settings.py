"""What a spec can say about illusions."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from trompe.generators.base import Generator, SpecRules
from trompe.generators.illusion import detectors
from trompe.generators.illusion.layout import Placement
from trompe.generators.illusion.masks import Mask, Polarities, gather_masks
from trompe.generators.illusion.masks.splits import train_masks
from trompe.generators.illusion.recipes.base import RECIPES, AnyRecipe, Recipe
from trompe.generators.illusion.recipes.published import PublishedDesign
from trompe.generators.illusion.scenes import Scene, gather_scenes
from trompe.generators.images import folded
from trompe.generators.settings import Asset, Levels, Settings, as_list, as_table
from trompe.generators.sources import OWN_PART, Named, Source

RECIPE_KEYS = {*PublishedDesign.takes, "signal"}
"""The keys that only some recipes take."""
SPLIT_KEYS = ("split_seed", "split_by")
# CompVis's own repo of this checker has its weights only as a pickle.
STANDARD_CHECKER = "stable-diffusion-v1-5/stable-diffusion-v1-5"


class Sources(Settings):
    base: Named = Source("SG161222/Realistic_Vision_V5.1_noVAE")
    """The diffusion model."""
    controlnet: Named = Source("monster-labs/control_v1p_sd15_qrcode_monster")
    """The network that steers the diffusion model towards the mask."""
    vae: Named = Source("stabilityai/sd-vae-ft-mse")
    """The network that decodes the image. "base" means the base model's own."""
    safety_checker: Named = Source(STANDARD_CHECKER)
    """The model whose safety checker is used. By default, the base model if it has a checker."""
    lora: Named | None = None
    """A LoRA for the base model, with the recipe `pipeline`."""
    detector: Named = Source("lllyasviel/Annotators")
    """The weights of the detector that `preprocess` names."""


class IllusionSettings(Generator):
    # The first pass runs at half the size, on latents of 8 pixels.
    size: int = Field(ge=32, le=2048, multiple_of=16)
    """The image's width and height in pixels, a multiple of 16."""
    polarity: Polarities = "auto"
    """Whether the shape in your files is the dark or the light part."""
    preprocess: detectors.Kind | Literal["none"] = "none"
    """A detector that turns photographs of objects into outlines."""
    masks: list[Mask] = Field(min_length=1, json_schema_extra={"typed_as": "word"})
    """The shapes to hide."""
    scenes: Annotated[list[Scene], BeforeValidator(gather_scenes)] = Field(
        [], min_length=1, json_schema_extra={"typed_as": "prompt"}
    )
    """What the shapes hide in: prompts for a diffusion recipe, or photographs for `photo`."""
    scales: Levels[Annotated[float, Field(ge=0, le=5)]] = []
    """Weights of the ControlNet. Higher shows the shape more, and from 1.25 up counts as Easy."""
    signal: Levels[Annotated[float, Field(ge=0, le=1)]] = []
    """How plainly the shape is shown. 0 adds controls with no shape."""
    shapes: Levels[Annotated[int, Field(ge=0, le=4)]] = [1]
    """How many shapes an image hides. 0 adds controls."""
    tone: Levels[Literal["dark", "light"]] = ["dark"]
    """Whether the shape is darker or lighter than its ground."""
    placement: Placement = Placement()
    """How large the shapes are, and how far they turn."""
    train: float = Field(0.0, ge=0, lt=1)
    """The share of each class's masks that goes to a train split."""
    split_seed: int = Field(0, ge=0, lt=2**63)
    """Chooses those masks. It is separate from the seed, so that no seed trains on a test mask."""
    split_by: Literal["content", "name"] = "content"
    """With "content", copies of a mask stay in the same split."""
    recipe: AnyRecipe
    """How the shape is hidden."""
    model: Sources = Sources()
    """The pretrained models that draw the images."""
    safety_checker: bool = True
    """Draws an image again if a safety checker flags it."""
    min_visibility: float | None = Field(None, ge=-1, le=1)
    """An image whose shape is less visible than this is drawn again."""
    reject: Annotated[list[str], BeforeValidator(as_list)] = []
    """Ids of rows to draw again with their next seed."""
    tries: int = Field(5, ge=1, le=100)
    """The most images to draw for one row, if they keep coming out bad."""
    drop_bad: bool = False
    """Leaves out a row that runs out of tries. Otherwise it fails the build."""
    numbered: bool = False
    """Whether `image_name` numbers the masks of a class, as the published ICON does."""

    @model_validator(mode="before")
    @classmethod
    def _add_recipe_defaults(cls, table: Any) -> Any:
        return recipe.takes | table if (recipe := recipe_of(table)) else table

    @field_validator("masks", mode="before")
    @classmethod
    def _read_masks(cls, sources: Any, info: ValidationInfo) -> Any:
        photos = info.data.get("preprocess", "none") != "none"
        return gather_masks(sources, info.data.get("polarity", "auto"), photos)

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        labels = self.labels()
        if self.shapes[-1] > len(labels):
            raise ValueError(
                f"shapes asks for {self.shapes[-1]} shapes of different classes, and masks has "
                f"only {len(labels)}; add masks of more classes"
            )
        if self.train:
            self.train_masks()
        if self.preprocess == "none" and any(mask.is_photo for mask in self.masks):
            raise ValueError("the masks are photos, so preprocess must name a detector")
        shapes = {folded(label) for label in labels}
        for scene in self.scenes:
            if scene.photos and folded(scene.name) in shapes:
                raise ValueError(f"{scene.name!r} is both a scene and a shape; rename the scene")
        self.recipe.check(self)
        return self

    def labels(self) -> dict[str, list[int]]:
        """The positions of each class's masks."""
        labels: dict[str, list[int]] = {}
        for number, mask in enumerate(self.masks):
            labels.setdefault(mask.label, []).append(number)
        return labels

    def train_masks(self) -> set[int]:
        """The positions of the masks of the train split. Raises ValueError if a class has none."""
        return train_masks(self.masks, self.labels(), self.train, self.split_seed, self.split_by)

    def sources(self) -> dict[str, Source]:
        """The recipe's models by role."""
        roles = [role for role in self.recipe.roles if role != "safety_checker" or self.screens()]
        named = {role: source for role in roles if (source := getattr(self.model, role))}
        own = {role for role in ("vae", "safety_checker") if str(named.get(role)) == OWN_PART}
        return {role: source for role, source in named.items() if source.needed and role not in own}

    def screens(self) -> bool:
        """Whether a model draws the images, and the spec asks for them to be screened."""
        return self.safety_checker and "safety_checker" in self.recipe.roles

    def expanded(self) -> tuple[dict[str, Any], list[Asset]]:
        table, assets = super().expanded()
        # In a manifest, a missing checker means "base".
        if not self.screens() or self.model.safety_checker.name == OWN_PART:
            del table["model"]["safety_checker"]
        unused = RECIPE_KEYS - self.recipe.takes.keys() | set(() if self.train else SPLIT_KEYS)
        return {key: value for key, value in table.items() if key not in unused}, assets


class IllusionRules(SpecRules):
    kinded = ("recipe",)

    def upgraded(self, settings: dict[str, Any], seed: int) -> dict[str, Any]:
        if settings.get("train"):  # up to 0.2.0, the seed and the masks' names decided the splits
            settings = {"split_seed": seed, "split_by": "name"} | settings
        return recipe.upgraded(settings) if (recipe := recipe_of(settings)) else settings

    def defaults(self, table: dict[str, Any]) -> dict[str, Any]:
        return recipe.takes if (recipe := recipe_of(table)) else {}

    def unused_keys(self, table: dict[str, Any]) -> dict[str, str]:
        if not (recipe := recipe_of(table)):
            return {}
        unused = [*sorted(RECIPE_KEYS - recipe.takes.keys()), *recipe.ignores]
        users = dict.fromkeys(unused, f"the recipe {as_table(table['recipe'])['kind']}")
        if table.get("safety_checker") is False:
            users["model.safety_checker"] = "a subset with safety_checker = false"
        return users | dict.fromkeys(
            () if table.get("train") else SPLIT_KEYS, "a subset without train"
        )

    def outdated_keys(self, base: dict[str, Any], table: dict[str, Any]) -> set[str]:
        old, new = recipe_of(base), recipe_of(table)
        if not (old and new):
            return set()
        return {key for key in RECIPE_KEYS if old.takes.get(key) != new.takes.get(key)}


def recipe_of(table: Any) -> type[Recipe] | None:
    """The recipe that settings name, before they are validated. None if they name none."""
    given = as_table(table.get("recipe")) if isinstance(table, dict) else None
    return RECIPES.get(str(given.get("kind"))) if isinstance(given, dict) else None
