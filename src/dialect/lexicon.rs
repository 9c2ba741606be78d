//! How a server cuts SQL into tokens.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lexicon {
    /// The characters that open a quoted name.
    pub name_quotes: String,
    /// `"a"` is text.
    pub double_quoted_text: bool,
    /// `'it\'s'`
    pub backslash_escapes: bool,
    /// `E'it\'s'` and `U&'\0061'`
    pub escape_prefixes: bool,
    /// `N'a'`
    pub national_text: bool,
    /// `$tag$it's$tag$`
    pub dollar_quotes: bool,
    /// `q'[it's]'`
    pub chosen_quotes: bool,
    /// `'a'` and `'b'` are one token when a line break parts them.
    pub continued_text: bool,
    /// `# comment`
    pub hash_comments: bool,
    /// `1--1` is 2.
    pub dashes_need_space: bool,
    /// `/* a /* b */ c */`
    pub nested_comments: bool,
    /// `/*!80000 code */`
    pub conditional_comments: bool,
    /// `1st` is a name.
    pub names_start_with_digits: bool,
    /// `a#b` is a name.
    pub hash_in_names: bool,
    /// `@name` and `@@name`
    pub user_variables: bool,
    /// Any run of operator characters is an operator, as in `?|`.
    pub free_operators: bool,
    /// `||` is OR unless a session mode says otherwise.
    pub ambiguous_pipes: bool,
    /// A table's name is a value, as in `to_jsonb(orders)`.
    pub whole_row_names: bool,
    /// Dumps and the catalog print `?` for a character past U+FFFF.
    pub lossy_definitions: bool,
    /// Dumps and the catalog print the members of an ENUM or SET without escapes, as in `'it's'`.
    pub unescaped_members: bool,
    /// In a file, a block of code ends at a line that holds only `/`.
    pub slash_ends_blocks: bool,
    /// Words that are values here, even beside a column of that name.
    pub reserved_values: Vec<String>,
}
