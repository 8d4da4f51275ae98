"""What a user asks for, on the command line or in the Prefect UI's form."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, field_validator

from pinxit.methods.registry import DEFAULT_METHOD, METHODS

MethodName = Annotated[str, WithJsonSchema({"type": "string", "enum": list(METHODS)})]


class Request(BaseModel):
    """A study to run. Whatever is left empty comes from the collection's study.toml."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    collection: str = Field(description="The folder or s3:// prefix that holds the photographs.")
    artist: str = Field("", description="Whose hand is in question, as the catalogue spells it.")
    methods: list[MethodName] = Field([], description=f"The methods to use. By default, {DEFAULT_METHOD}.")
    out: str = Field("", description="The folder or s3:// prefix for the results.")
    folds: int | None = Field(None, description="How many folds. By default each work is left out in turn.")
    seed: int | None = Field(None, description="The seed of every random choice. By default, 0.")
    settings: list[str] = Field([], description="Other settings, one a line, such as window-cnn.epochs=5.")

    @field_validator("settings", mode="before")
    @classmethod
    def _one_a_line(cls, given: Any) -> Any:
        """A form gives rows, some of them empty, and a row may hold several lines."""
        rows = [given] if isinstance(given, str) else given or []
        if not isinstance(rows, list | tuple) or not all(isinstance(row, str | None) for row in rows):
            return given
        return [line.strip() for row in rows for line in (row or "").splitlines() if line.strip()]
