"""The headings by which a column or a row is known to hold persons, items, scores or totals."""

import re
from collections.abc import Hashable

from qml.data.names import name_key

_NUMBER = "(id|no|nr|number|code|name|label)"
_PERSON = (
    "(person|student|stu|examinee|respondent|participant|subject|candidate|pupil|case|user|record)"
)
_HEADINGS = {
    "person": f"{_PERSON}s?{_NUMBER}?|id{_PERSON}?|[psu]id|idstud|学号|(准考证|考生?|学籍)号|"
    "(学生|考生|被试)(id|编号)?|编号",
    "item": f"(item|question|task)s?{_NUMBER}?|(题目?|试题|项目)(id|号|编号|名称)?",
    "score": "(item)?(score|response|answer|correct|value|result)s?|resp|得分|分数|作答|答案",
    "summary": "(grand)?totals?|sum|mean|average|(answer)?key|maximum|max(imum)?(points|score)|"
    "[合总小]计|总分|平均[分值]?|均值|满分|(正确|标准|参考)?答案",
    "counter": "|unnamed0|id|no|nr|row|index|序号|编号",
}


def is_heading(heading: Hashable, kind: str) -> bool:
    """Whether `heading` is usual for a kind: person, item, score, counter or summary."""
    return re.fullmatch(_HEADINGS[kind], re.sub(r"[\W_]", "", name_key(heading))) is not None
