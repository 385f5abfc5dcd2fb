from typing import Literal

from pydantic import BaseModel, Field

Day = Literal["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


class Reminder(BaseModel):
    task: str = Field(description="What to do, in the note's own words, without the day.")
    day: Day = Field(description="The day on which to do it.")
