"""The ways of hiding a shape. Each is one object, in one file or folder."""

from typing import Annotated, get_args

from pydantic import BeforeValidator, Field

from trompe.generators.illusion.recipes.base import Recipe
from trompe.generators.illusion.recipes.contour import Contour
from trompe.generators.illusion.recipes.diffusion import Diffusion
from trompe.generators.illusion.recipes.orientation import Orientation
from trompe.generators.illusion.recipes.photo import Photo
from trompe.generators.illusion.recipes.plate import Plate
from trompe.generators.illusion.recipes.silhouette import Silhouette
from trompe.generators.illusion.recipes.textured import Textured
from trompe.generators.settings import as_table

_Recipes = Diffusion | Silhouette | Textured | Photo | Plate | Orientation | Contour
AnyRecipe = Annotated[_Recipes, Field(discriminator="kind"), BeforeValidator(as_table)]

RECIPES: dict[str, type[Recipe]] = {
    kind: recipe
    for recipe in get_args(_Recipes)
    for kind in get_args(recipe.model_fields["kind"].annotation)
}
