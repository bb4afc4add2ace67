//! `IDENTIFIER('orders')`, which stands for the name that its text spells.

use deltaglass_core::{Result, error};

use super::tokens::Parser;

impl Parser {
    /// Replaces each such clause among the tokens by its name.
    pub(super) fn expand_identifiers(&mut self) -> Result<()> {
        while !self.is_at_end(0) {
            if !self.sees("IDENTIFIER (") || !self.sees_string(2) {
                self.advance();
                continue;
            }
            let first = self.cursor();
            let position = self.position();
            self.take("IDENTIFIER (");
            let mut text = self.string()?;
            while self.take("||") {
                text += &self.string()?;
            }
            if !self.take(")") {
                return Err(self.unsupported("IDENTIFIER of anything but strings"));
            }
            let parts =
                super::table_name(&text).map_err(|_| error!(Invalid, "'{text}' is not a name.").at(position))?;
            self.replace_by_name(first, &parts);
        }
        Ok(())
    }
}
