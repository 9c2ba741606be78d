//! Values as members of an ENUM or a SET.

use itertools::Itertools;

use super::Value;
use crate::{
    schema::Column,
    sql::{Expr, any, call, case, list, message, text, texts, word},
};

impl Value<'_> {
    /// Text in the target's collation, which is how the server finds a member.
    fn member_text(self, to: &Column) -> Self {
        let mut value = self.textual().in_charset(to).collated(to.collation.as_deref());
        value.of.collation = to.collation.clone();
        value
    }

    /// The text with `?` for each character that the catalog cannot show in a member. The server checks the rest.
    fn as_catalog_shows(&self, to: &Column) -> Expr {
        match (&self.spell().garbled, to.charset()) {
            (Some(garbled), Some(charset)) if to.lossy_members => {
                let shown = self.at(garbled.of([&self.expr, &word(charset)]));
                shown.collated(to.collation.as_deref()).expr
            }
            _ => self.expr.clone(),
        }
    }

    /// A write without strict mode may have left an ENUM's error value, which not every engine copies.
    pub(super) fn without_error_value(self) -> Self {
        let Some(is_error) = &self.spell().is_enum_error else { return self };
        let is_error = is_error.of([&self.expr]);
        self.misfit(is_error, "is not a value of its enum")
    }

    pub(super) fn into_enum(self, to: &Column, members: &[String]) -> Self {
        let value = self.member_text(to);
        let valid = value.as_catalog_shows(to).is_in(texts(members));
        value.only_if(valid, "is not a value of its enum", |value| value.typed_as(to))
    }

    /// The items of this text, in the order of the members that their `shown` forms match.
    fn in_order_of_garbled(&self, shown: &Expr, members: &[String]) -> Expr {
        let spell = self.spell();
        // Members that read alike cannot be put in order.
        if !members.iter().all_unique() {
            return self.expr.clone();
        }
        let item = |member: &String| {
            let position = call("FIND_IN_SET", [text(member), shown.clone()]);
            let item = spell.nth_part.of([&self.expr, &text(","), &position, &position.minus(1)]);
            case([(position.above(0), if member.contains('?') { item } else { text(member) })], None)
        };
        spell.set_of.of([&list(members.iter().map(item))])
    }

    /// The server stores the members of a set in their declared order, once each.
    pub(super) fn into_set(self, to: &Column, members: &[String]) -> Self {
        let value = self.member_text(to);
        let (spell, given) = (value.spell(), value.as_catalog_shows(to));
        let ignores_case = to.collation.as_ref().is_some_and(|name| name.ends_with("_ci"));
        let fold = |text: Expr| if ignores_case { call("LOWER", [text]) } else { text };
        let fenced = message![",", call("REPLACE", [fold(given.clone()), text(","), text(",,")]), ","];
        let without = |rest, member: &String| call("REPLACE", [rest, fold(text(format!(",{member},"))), text("")]);
        let unknown = members.iter().fold(fenced, without);
        let if_given = |member: &String| case([(spell.set_has.of([&given, &text(member)]), text(member))], None);
        let ordered = match to.lossy_members {
            true => value.in_order_of_garbled(&given, members),
            false => spell.set_of.of([&list(members.iter().map(if_given))]),
        };
        let valid = any([spell.char_length.of([&given]).equals(0), unknown.equals("")]);
        value.only_if(valid, "is not made of the members of its set", |value| value.becomes(ordered))
    }
}
