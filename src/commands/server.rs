//! The server that a command works on.

use crate::{
    db::{Address, Connection},
    emit::Printer,
    error::{At, Error, Result},
    spec::{Spec, Variable, Variables},
};

pub struct Server {
    pub address: Address,
    pub connection: Connection,
    /// Other files are attached to an embedded database.
    pub has_attached: bool,
}

impl Server {
    /// `--url`, else what the spec says, else DATABASE_URL.
    pub async fn connect(given: Option<&str>, in_spec: Option<Result<String>>) -> Result<(Self, Printer)> {
        let address = match (given, in_spec, std::env::var("DATABASE_URL")) {
            (Some(url), ..) => Address::parse(url)?,
            (_, Some(url), _) => url.and_then(|url| Address::parse(&url)).at("url")?,
            (.., Ok(url)) => Address::parse(&url)?,
            _ => {
                let help = "pass --url, set `url` in the spec or set DATABASE_URL. `sql` and `check` also work offline, with --dialect";
                return Err(Error::invalid("no database is named").help(help));
            }
        };
        Self::open(address).await
    }

    pub async fn open(address: Address) -> Result<(Self, Printer)> {
        let mut connection = Connection::open(&address).await?;
        let printer = Printer::new(connection.dialect(&address).await?);
        // The catalog is read under the same modes and timeouts as everything else.
        connection.apply(&printer, &printer.dialect.settings()).await?;
        Ok((Self { address, connection, has_attached: false }, printer))
    }

    /// Keeps the secret variables out of what this server's statements and answers show.
    pub fn hide_secrets(&mut self, spec: &Spec, variables: &Variables, printer: &Printer) {
        for (_, variable) in variables.iter().filter(|(name, _)| spec.is_secret(name)) {
            let Variable::Value(value) = variable else { continue };
            self.address.secrets.add(value.to_string(), printer.expr(&value.literal()));
        }
        self.connection.secrets = self.address.secrets.clone();
    }
}
