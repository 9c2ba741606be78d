//! The forms that a value in a spec can take.

use std::{borrow::Cow, fmt, ops::Deref, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, value};

use crate::sql::{Expr, Node, null, number, text};

/// A YAML scalar that keeps its type.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[serde(untagged)]
pub enum Scalar {
    Null,
    Bool(bool),
    Number(serde_json::Number),
    Text(String),
}

impl Scalar {
    /// The NAME of a value that is exactly `${NAME}`.
    pub fn environment_name(&self) -> Option<&str> {
        let Self::Text(text) = self else { return None };
        let is_name = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        text.strip_prefix("${")?.strip_suffix('}').filter(is_name)
    }

    pub fn literal(&self) -> Expr {
        match self {
            Self::Null => null(),
            Self::Bool(value) => Node::Bool(*value).into(),
            Self::Number(value) => number(value),
            Self::Text(value) => text(value),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Bool(value) => value.fmt(f),
            Self::Number(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde_json::Value;
        match Value::deserialize(deserializer)? {
            Value::Null => Ok(Self::Null),
            Value::Bool(value) => Ok(Self::Bool(value)),
            Value::Number(value) => Ok(Self::Number(value)),
            Value::String(value) => Ok(Self::Text(value)),
            Value::Array(_) => Err(de::Error::custom("expected one value, found a list")),
            Value::Object(_) => {
                Err(de::Error::custom("expected one value, found a mapping (quote text that holds `: ` or `{`)"))
            }
        }
    }
}

/// Any scalar, read as text: `where: true` and a column named 2024 need no quotes.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, JsonSchema)]
#[serde(try_from = "Scalar")]
pub struct Text(pub String);

impl TryFrom<Scalar> for Text {
    type Error = &'static str;
    fn try_from(value: Scalar) -> Result<Self, Self::Error> {
        if value == Scalar::Null { Err("this value is empty") } else { Ok(Self(value.to_string())) }
    }
}

impl Deref for Text {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

/// A count of rows, or a percentage such as `5%`.
#[derive(Clone, Copy, Debug, serde::Deserialize, JsonSchema)]
#[serde(try_from = "Scalar")]
pub enum Limit {
    Rows(u64),
    Percent(f64),
}

impl TryFrom<Scalar> for Limit {
    type Error = String;
    fn try_from(value: Scalar) -> Result<Self, String> {
        let text = value.to_string();
        match text.strip_suffix('%') {
            Some(share) => share.trim().parse().ok().filter(|share| (0.0..1e6).contains(share)).map(Self::Percent),
            None => text.parse().ok().map(Self::Rows),
        }
        .ok_or_else(|| format!("`{text}` is neither a count, such as 500, nor a percentage, such as 5%"))
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rows(rows) => write!(f, "{rows}"),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}

/// A duration such as `30s`, `10m` or `7d`.
#[derive(Clone, Copy, Debug, serde::Deserialize, JsonSchema)]
#[serde(try_from = "Scalar")]
pub struct Period(pub Duration);

impl TryFrom<Scalar> for Period {
    type Error = String;
    fn try_from(value: Scalar) -> Result<Self, String> {
        const CENTURY: Duration = Duration::from_hours(100 * 366 * 24);
        match humantime::parse_duration(&value.to_string()) {
            Ok(duration) if duration <= CENTURY => Ok(Self(duration)),
            Ok(_) => Err(format!("`{value}` is longer than 100 years")),
            Err(_) => Err(format!("`{value}` is not a duration such as 500ms, 30s, 10m, 2h or 7d")),
        }
    }
}

/// A duration for a watermark that is a time, or an amount for one that is a number.
#[derive(Clone, Copy, Debug, serde::Deserialize, JsonSchema)]
#[serde(try_from = "Scalar")]
pub enum Lookback {
    Time(Duration),
    Amount(f64),
}

impl TryFrom<Scalar> for Lookback {
    type Error = String;
    fn try_from(value: Scalar) -> Result<Self, String> {
        match value.to_string().parse::<f64>() {
            Ok(amount) if amount.is_finite() && amount >= 0.0 => Ok(Self::Amount(amount)),
            _ => Period::try_from(value).map(|period| Self::Time(period.0)),
        }
    }
}

/// A list, or one value in its place.
#[derive(Clone, Debug)]
pub struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// A mapping, or one scalar that stands for its main key.
#[derive(Clone, Debug)]
pub struct Short<T>(pub T);

pub trait Shorthand: Sized {
    fn expand(value: Scalar) -> Result<Self, String>;
}

impl<T> Deref for List<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> Deref for Short<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.0
    }
}

/// Serde's untagged enums would do the same, but they lose the path and the cause of an error.
struct Either<T>(std::marker::PhantomData<T>);

macro_rules! visit_scalars {
    ($value:ident => $read:expr) => {
        visit_scalars!($value => $read; visit_str: &str, visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);
    };
    ($value:ident => $read:expr; $($method:ident: $type:ty),*) => {$(
        fn $method<E: de::Error>(self, $value: $type) -> Result<Self::Value, E> {
            let $value = IntoDeserializer::<E>::into_deserializer($value);
            $read
        }
    )*};
}

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Either<List<T>> {
    type Value = List<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list or one value")
    }

    visit_scalars!(value => T::deserialize(value).map(|one| List(vec![one])));

    fn visit_unit<E: de::Error>(self) -> Result<List<T>, E> {
        Ok(List::default())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<List<T>, A::Error> {
        T::deserialize(value::MapAccessDeserializer::new(map)).map(|one| List(vec![one]))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<List<T>, A::Error> {
        Vec::deserialize(value::SeqAccessDeserializer::new(items)).map(List)
    }
}

impl<'de, T: Deserialize<'de> + Shorthand> de::Visitor<'de> for Either<Short<T>> {
    type Value = Short<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("one value or a mapping")
    }

    visit_scalars!(value => T::expand(Scalar::deserialize(value)?).map(Short).map_err(de::Error::custom));

    fn visit_unit<E: de::Error>(self) -> Result<Short<T>, E> {
        T::expand(Scalar::Null).map(Short).map_err(de::Error::custom)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Short<T>, A::Error> {
        T::deserialize(value::MapAccessDeserializer::new(map)).map(Short)
    }
}

macro_rules! either {
    ($wrapper:ident, $other:ty $(, $bound:ident)?) => {
        impl<'de, T: Deserialize<'de> $(+ $bound)?> Deserialize<'de> for $wrapper<T> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Either::<Self>(std::marker::PhantomData))
            }
        }

        impl<T: JsonSchema> JsonSchema for $wrapper<T> {
            fn schema_name() -> Cow<'static, str> {
                format!("{}{}", stringify!($wrapper), T::schema_name()).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                json_schema!({"anyOf": [generator.subschema_for::<T>(), generator.subschema_for::<$other>()]})
            }
        }
    };
}
either!(List, Vec<T>);
either!(Short, Scalar, Shorthand);
