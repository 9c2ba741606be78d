//! Values as members of an ENUM or a SET.

use super::Value;
use crate::{
    schema::Column,
    sql::{Expr, any, call, case, list, message, text, texts},
};

impl Value<'_> {
    /// Text in the target's collation, which is how the server finds a member.
    fn member_text(self, to: &Column) -> Self {
        let mut value = self.textual().in_charset(to).collated(to.collation.as_deref());
        value.of.collation = to.collation.clone();
        value
    }

    pub(super) fn into_enum(self, to: &Column, members: &[String]) -> Self {
        let value = self.member_text(to);
        let valid = value.expr.is_in(texts(members));
        value.only_if(valid, "is not a value of its enum", |value| value.typed_as(to))
    }

    /// The server stores the members of a set in their declared order, once each.
    pub(super) fn into_set(self, to: &Column, members: &[String]) -> Self {
        let value = self.member_text(to);
        let (spell, given) = (value.spell(), value.expr.clone());
        let ignores_case = to.collation.as_ref().is_some_and(|name| name.ends_with("_ci"));
        let fold = |text: Expr| if ignores_case { call("LOWER", [text]) } else { text };
        let fenced = message![",", call("REPLACE", [fold(given.clone()), text(","), text(",,")]), ","];
        let without = |rest, member: &String| call("REPLACE", [rest, fold(text(format!(",{member},"))), text("")]);
        let unknown = members.iter().fold(fenced, without);
        let if_given = |member: &String| case([(spell.set_has.of([&given, &text(member)]), text(member))], None);
        let ordered = spell.set_of.of([&list(members.iter().map(if_given))]);
        let valid = any([given.equals(""), unknown.equals("")]);
        value.only_if(valid, "is not made of the members of its set", |value| value.becomes(ordered))
    }
}
