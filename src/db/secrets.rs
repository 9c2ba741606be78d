//! Keeps the values of secret variables out of what is shown of statements and of the server's answers.

use crate::error::Error;

/// Stands for a secret.
pub const HIDDEN: &str = "***";
/// A shorter value would be found in every other word, so it is hidden only as a whole literal.
const SHORTEST_BARE: usize = 4;

/// Each text to hide, with what stands for it.
#[derive(Clone, Default)]
pub struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub fn add(&mut self, value: String, literal: String) {
        self.0.extend((literal != value).then(|| (literal, format!("'{HIDDEN}'"))));
        self.0.extend((value.len() >= SHORTEST_BARE).then(|| (value, HIDDEN.into())));
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (secret, stars)| text.replace(secret, stars))
    }

    pub fn hide_in(&self, error: Error) -> Error {
        Error { message: self.hide(&error.message), ..error }
    }
}
