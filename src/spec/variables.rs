//! Variables from the command line, the spec and the environment.

use indexmap::IndexMap;

use super::{Document, Scalar};
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub enum Variable {
    Value(Scalar),
    /// Left open with `--param`, for the host or the procedure's caller to fill in.
    Open,
}

#[derive(Clone, Debug, Default)]
pub struct Variables(IndexMap<String, Variable>);

impl Variables {
    pub fn new(document: &Document, given: &[(String, String)], open: &[String]) -> Result<Self> {
        let mut variables = IndexMap::new();
        for (name, value) in &document.vars {
            let is_replaced = open.contains(name) || given.iter().any(|(own, _)| own == name);
            let value = match value.environment_name().filter(|_| !is_replaced) {
                Some(outer) => Scalar::Text(std::env::var(outer).map_err(|cause| {
                    let error = Error::invalid(format!("`{name}` is to come from {outer}: {cause}"));
                    error.help(format!("set {outer}, or pass --var {name}=VALUE")).at(format!("vars.{name}"))
                })?),
                None => value.clone(),
            };
            variables.insert(name.clone(), Variable::Value(value));
        }
        for (name, text) in given {
            let mistyped = |kind| {
                Error::invalid(format!("--var {name}: the spec makes `{name}` {kind}, and the value given is not"))
                    .at(format!("vars.{name}"))
            };
            let value = match document.vars.get(name) {
                Some(Scalar::Number(_)) => Scalar::Number(text.parse().map_err(|_| mistyped("a number"))?),
                Some(Scalar::Bool(_)) => {
                    Scalar::Bool(text.to_lowercase().parse().map_err(|_| mistyped("true or false"))?)
                }
                _ => Scalar::Text(text.clone()),
            };
            variables.insert(name.clone(), Variable::Value(value));
        }
        for name in open {
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err(Error::invalid(format!(
                    "--param {name}: a name holds letters, digits and underscores only"
                )));
            }
            variables.insert(name.clone(), Variable::Open);
        }
        Ok(Self(variables))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Variable)> {
        self.0.iter()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Result<&Variable> {
        self.0.get(name).ok_or_else(|| {
            let error = Error::invalid(format!("the variable `{name}` has no value"));
            let error = error.suggest(name, self.0.keys().map(String::as_str));
            let advice = format!("add it under `vars`, or pass --var {name}=VALUE");
            let help = error.help.as_ref().map_or(advice.clone(), |nearest| format!("{advice}; or {nearest}"));
            error.help(help)
        })
    }

    /// Replaces each `${NAME}`.
    pub fn expand(&self, text: &str) -> Result<String> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            let (name, tail) = after.split_once('}').ok_or_else(|| Error::invalid("`${` has no closing brace"))?;
            let value = match self.get(name) {
                Ok(Variable::Value(value)) => value.to_string(),
                Ok(Variable::Open) => {
                    return Err(Error::invalid(format!(
                        "`{name}` is part of a table name, so --param cannot leave it open"
                    )));
                }
                Err(unset) => std::env::var(name).map_err(|_| {
                    unset.help(format!("set {name} in the environment or under `vars`, or pass --var {name}=VALUE"))
                })?,
            };
            expanded.extend([before, &value]);
            rest = tail;
        }
        Ok(expanded + rest)
    }
}
