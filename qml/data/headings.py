"""The headings by which a column, a row or a sheet is known to hold persons, items or totals."""

import re
from collections.abc import Hashable

from qml.data.names import name_key

_NUMBER = "(id|no|nr|number|code|name|label)"
_PERSON = (
    "(person|student|stu|examinee|respondent|participant|subject|candidate|pupil|case|user|record"
    "|learner)"
)
_POINTS = "(points?|pts|marks?|scores?)"
_POSITION = "order(id)?|(作答|答题)?顺序"
_HEADINGS = {
    "person": f"(anon|sis)?{_PERSON}s?{_NUMBER}?|id({_PERSON}|number|no)?|[psu]id|idstud|"
    "login(id)?|.{0,6}(学号|學號|(准考证|考生?|学籍)号)|(学生|考生|被试)(id|编号)?|编号",
    "e-mail": "e?mail(address)?|(电子)?邮箱",
    "name": "(full|first|last|given|family|sur|your)?name|.{0,6}(姓名|名字)",
    "group": "class(room)?|section|group|school|sex|gender|age|sheet|"
    ".{0,6}(班级|性别|学校|年级|年龄)",
    "counter": "|unnamed0|id|no|nr|row|index|序号|编号",
    "item": f"(item|question|task|problem|exer(cise)?)s?{_NUMBER}?|step(name|id)|"
    "(题目?|试题|项目)(id|号|编号|名称)?",
    "step": "step|cat|category|步骤",
    "skills": "(skill|attribute|attr|kc|knowledge(point|component)?|concept|tag|topic|standard|"
    f"(learning)?objective)s?({_NUMBER}s?|list|default)?|(知识点|技能|属性|考点)(id|编号|名称)?",
    "score": "(item|is)?(score|response|answer|correct|value|result|outcome)s?|resp|firstattempt|"
    "得分|分数|作答|答案|是否正确",
    "position": _POSITION,
    "order": f"attempt(no|nr|number)?|{_POSITION}|time(stamp)?|timestamp(ms|utc)|date(time)?|"
    "(start|end|submit|submission|finish|event|log|created?|(first)?transaction)(time(stamp)?|date)|"
    "(submitted|answered|created|started|completed|finished)(at|on)?|"
    "(提交|作答|答题|开始|结束|完成|创建)?(时间戳?|日期)",
    "key": "(answer|scoring)?key|(correct|right)(answer|response|option)s?|(正确|标准|参考)?答案",
    "notes": "readme|notes?|about|info|instructions?|codebook|comments?|remarks?|description|"
    "(item|question)?(text|stem)|说明|备注|题干",
    "text": "(item|question|task)?(text|stem|wording|prompt|content|description)|question|"
    "题干|题目|试题|(题目|试题)?(内容|描述)",
    "points": f"(max(imum)?|full|total|possible)?{_POINTS}(possible|available|value)?|"
    "max(imum)?|outof|weight|difficulty|满分值?|分值|分数|权重|难度",
    "summary": "(grand|sub|overall|class|group|item)?(totals?|sum|mean|average|avg)(score)?|"
    "median|s(t?d|tdev)|n|count|(percent)?correct|[合总小]计|总分|(班级)?平均[分值]?|均值|[正得][确分]率",
}


def is_heading(heading: Hashable, *kinds: str) -> bool:
    """Whether `heading` is usual for one of these kinds, such as "person", "item" or "score"."""
    bare = re.sub(r"[\W_]", "", name_key(heading))
    return any(re.fullmatch(_HEADINGS[kind], bare) for kind in kinds)


def describes_person(heading: Hashable) -> bool:
    """Whether a column of this heading says who a person is, or where they belong."""
    return is_heading(heading, "person", "e-mail", "name", "group")
