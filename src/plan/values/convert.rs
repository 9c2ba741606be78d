//! A source value as the target would store it, and the ways in which it can fail to fit.
//! Every conversion is safe on any input: a value that does not fit becomes NULL or stays as it is.

use crate::{
    dialect::{Can, Dialect, Spelling, Spellings},
    schema::{Column, Kind, Narrowed, same_name},
    sql::{Expr, Node, all, call, case, long_text, text, texts, word},
};

const TRUE_WORDS: [&str; 6] = ["1", "t", "true", "y", "yes", "on"];
const FALSE_WORDS: [&str; 6] = ["0", "f", "false", "n", "no", "off"];

/// Some of a type shows only in how it is declared.
fn is_same_type(from: &Column, to: &Column) -> bool {
    from.kind == to.kind
        && match to.kind {
            Kind::Other | Kind::Collection | Kind::Enum(_) | Kind::Bit => same_name(&from.declared, &to.declared),
            Kind::Decimal { .. } | Kind::Float { .. } => {
                from.digits() == to.digits() && (from.is_unsigned() || !to.is_unsigned())
            }
            _ => true,
        }
}

/// An expression with its type, and the checks that it has gathered, in the order to test them.
#[derive(Clone)]
pub struct Value<'a> {
    pub dialect: &'a Dialect,
    pub expr: Expr,
    pub of: Column,
    /// A condition that holds when the value does not fit, and the words for it.
    pub misfits: Vec<(Expr, String)>,
    /// Those of them from this position on leave the value NULL.
    pub nulled_from: usize,
    /// It names its collation.
    pub is_collated: bool,
    /// It is a column or a CAST, which have a type even where types are flexible.
    pub(super) has_affinity: bool,
    /// It is text of rowsync's making, without a time zone.
    pub(super) lacks_zone: bool,
    /// It is an instant that some rows give as text in UTC.
    pub(super) may_be_utc_text: bool,
    /// A statement reads it straight from a table, not through a view or a derived table.
    pub is_bare_column: bool,
}

impl<'a> Value<'a> {
    pub fn new(dialect: &'a Dialect, expr: Expr, of: &Column) -> Self {
        let has_affinity = matches!(*expr, Node::Column(..)) && !of.declared.is_empty();
        Self {
            dialect,
            expr,
            of: of.clone(),
            misfits: Vec::new(),
            nulled_from: 0,
            is_collated: false,
            has_affinity,
            lacks_zone: false,
            may_be_utc_text: false,
            is_bare_column: false,
        }
    }

    /// The same value, read from a relation that holds it.
    pub fn at(&self, expr: Expr) -> Self {
        Self { expr, misfits: Vec::new(), nulled_from: 0, of: self.of.clone(), ..*self }
    }

    pub(super) fn spell(&self) -> &'a Spellings {
        &self.dialect.spell
    }

    pub(super) fn becomes(self, expr: Expr) -> Self {
        Self { has_affinity: self.has_affinity && expr == self.expr, expr, ..self }
    }

    pub(super) fn cast(self, expr: Expr) -> Self {
        Self { expr, has_affinity: true, ..self }
    }

    pub(super) fn apply(self, spelling: &Spelling<1>) -> Self {
        let expr = spelling.of([&self.expr]);
        self.becomes(expr)
    }

    pub(super) fn apply_with(self, spelling: &Spelling<2>, argument: impl Into<Expr>) -> Self {
        let expr = spelling.of([&self.expr, &argument.into()]);
        self.becomes(expr)
    }

    pub(super) fn misfit(mut self, condition: Expr, why: impl Into<String>) -> Self {
        self.misfits.push((condition, why.into()));
        self.nulled_from = self.misfits.len();
        self
    }

    /// What to test for NULL in the value's place.
    pub fn presence(&self) -> Expr {
        let is_chosen_text = matches!(*self.expr, Node::Case { .. }) && self.of.kind.is_text();
        if is_chosen_text { self.spell().presence_of_text.of([&self.expr]) } else { self.expr.clone() }
    }

    /// Converts only what is `valid`, because engines raise errors on the rest.
    pub(super) fn only_if(mut self, valid: Expr, why: impl Into<String>, convert: impl FnOnce(Self) -> Self) -> Self {
        let is_there = (!self.of.not_null).then(|| self.presence().is_not_null());
        self.misfits.push((all(is_there.into_iter().chain([valid.negated()])), why.into()));
        let converted = convert(self);
        let expr = case([(valid, converted.expr.clone())], None);
        converted.becomes(expr)
    }

    pub(super) fn matches(&self, pattern: &str) -> Expr {
        self.spell().matches.of([&self.expr, &long_text(pattern)])
    }

    /// The value as the column `to` would store it.
    pub fn stored_as(self, to: &Column) -> Self {
        let (from, spell) = (self.of.clone(), self.spell());
        let is_same_type = is_same_type(&from, to);
        let value = match &to.kind {
            Kind::Unknown => return self,
            _ if is_same_type && !from.strict => self.check_flexible(),
            Kind::Enum(_) if is_same_type => self.without_error_value().in_charset(to),
            Kind::Text { .. } | Kind::Set(_) if is_same_type => self.in_charset(to),
            _ if is_same_type => self,
            _ if from.kind == Kind::Collection || to.kind == Kind::Collection && from.kind != Kind::Unknown => {
                self.inconvertible(format!("is not a valid {}", to.declared))
            }
            Kind::Bool => self.into_bool(),
            Kind::Bit => self.into_bits(to),
            kind if kind.is_number() => self.into_number(to),
            Kind::Text { chars, bytes, padded } => self.into_text(to, *chars, *bytes, *padded),
            Kind::Binary { bytes, padded } => self.into_binary(*bytes, *padded),
            Kind::Date | Kind::DateTime { .. } => self.into_dated(to),
            Kind::Time { precision } => self.into_time(*precision),
            Kind::Enum(members) => self.into_enum(to, members),
            Kind::Set(members) => self.into_set(to, members),
            Kind::Json => {
                let text = self.legible();
                let valid = spell.is_json.of([&text.expr]);
                text.only_if(valid, "is not JSON", |value| value.apply(&spell.to_json))
            }
            Kind::Lob if from.kind.is_text() => self.apply(&spell.to_lob),
            _ => self.into_other(to),
        };
        let mut value = value.kept_as_text(to).narrowed(&from, to);
        let (not_null, loose) = (from.not_null, to.loose || from.loose);
        value.of = Column { not_null, loose, collation: value.of.collation, strict: true, ..to.values_as("") };
        value
    }

    fn narrowed(self, from: &Column, to: &Column) -> Self {
        match (&to.narrowed, self.validator()) {
            (Some(Narrowed::Json), _) if !matches!(from.narrowed, Some(Narrowed::Json)) => {
                let invalid = self.spell().is_json.of([&self.expr]).negated();
                self.misfit(invalid, "is not JSON")
            }
            (Some(Narrowed::Domain(name)), Some(is_valid)) => {
                let invalid = is_valid.of([&self.spell().to_text.of([&self.expr]), &text(name)]).negated();
                self.misfit(invalid, format!("is not a valid {name}"))
            }
            _ => self,
        }
    }

    pub(super) fn validator(&self) -> Option<&'a Spelling<2>> {
        self.spell().is_valid_input.as_ref().filter(|_| self.dialect.can(Can::InputValidation))
    }

    /// With the collation and the affinity of `to`, as joins and conditions need.
    pub fn for_joins(mut self, to: &Column) -> Self {
        let spell = self.spell();
        self = match &to.kind {
            _ if self.has_affinity => self,
            Kind::Text { .. } => self.apply(&spell.text_affinity),
            kind if kind.is_number() => self.apply(&spell.number_affinity),
            _ => self,
        };
        if self.of.collation != to.collation && to.kind.has_collation() {
            let default = spell.default_collation.as_ref().map(|default| default.text());
            self = self.collated(to.collation.as_deref().or(default));
            self.of.collation = to.collation.clone();
        }
        self
    }

    pub(super) fn collated(self, collation: Option<&str>) -> Self {
        let (Some(collation), spell) = (collation, self.spell()) else { return self };
        Self { is_collated: true, ..self.apply_with(&spell.collate, word(collation)) }
    }

    /// A column of the right declared type can still hold anything.
    fn check_flexible(self) -> Self {
        let (spell, value) = (self.spell(), self.expr.clone());
        match (&self.of.kind, &spell.is_not_integer, &spell.is_number, &spell.is_date) {
            (Kind::Int { .. }, Some(is_not_integer), ..) => {
                self.misfit(is_not_integer.of([&value]), "is not a whole number")
            }
            (Kind::Date | Kind::DateTime { .. }, _, Some(is_number), Some(is_date)) => {
                let is_neither =
                    [is_number.of([&value]).negated(), is_date.of([&value]).negated(), value.is_not_null()];
                self.misfit(all(is_neither), "is not a valid date")
            }
            _ => self,
        }
    }

    fn into_bool(self) -> Self {
        let word = call("LOWER", [call("TRIM", [self.clone().legible().expr])]);
        let valid = word.is_in(texts(TRUE_WORDS.iter().chain(&FALSE_WORDS)));
        let means = |words: [&str; 6], meaning| (word.is_in(texts(words)), Node::Bool(meaning).into());
        self.misfit(valid.negated(), "is neither true nor false")
            .becomes(case([means(TRUE_WORDS, true), means(FALSE_WORDS, false)], None))
    }

    pub(super) fn typed_as(self, to: &Column) -> Self {
        let typed = &self.spell().typed;
        self.apply_with(typed, word(&to.declared))
    }
}
