//! `from_xml`. A field reads the child elements of its name, or the attribute that its name is with `_` before it.

use deltaglass_core::{Result, bail};
use roxmltree::{Document, Node};

use super::Library;
use super::format_options::{FormatOptions, is_plain, malformed};
use super::from_json::CORRUPT_RECORD;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::syntax;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Member, Type, Value};

/// A field of this name reads the element's own text.
const OWN_TEXT: &str = "_VALUE";

pub fn add(library: &mut Library) {
    library.build("from_xml(string, string, any?)", from_xml);
}

fn from_xml(call: Call) -> Result<Term> {
    let options = FormatOptions::of(&call, 2, &["rowTag"])?;
    let kind = syntax::schema(call.constant(1)?.text())?;
    let is_unread = |kind: &Type| match kind {
        Type::Array(element) => matches!(**element, Type::Array(_)),
        Type::Struct(members) => members.iter().any(|own| own.name == CORRUPT_RECORD),
        other => !is_plain(other),
    };
    if let Some(unread) = kind.find(is_unread).or(kind.members().is_empty().then_some(&kind)) {
        bail!(Unsupported, "from_xml cannot give {unread}.");
    }
    Ok(call.rows(kind.clone(), move |row| {
        let mut reader = Reader { options: &options, is_sound: true };
        let fields = match Document::parse(row[0].text()) {
            Ok(document) => reader.element(document.root_element(), &kind)?,
            // Spark keeps the fields that it has read before a fault in the XML.
            Err(cause) => bail!(Unsupported, "from_xml does not support XML that is not well-formed: {cause}."),
        };
        if options.fails_fast() && !reader.is_sound { Err(malformed(row[0].text())) } else { Ok(fields) }
    }))
}

struct Reader<'a> {
    options: &'a FormatOptions,
    /// Whether every value so far has fitted its type.
    is_sound: bool,
}

impl Reader<'_> {
    fn element(&mut self, node: Node<'_, '_>, kind: &Type) -> Result<Value> {
        if let Type::Struct(members) = kind {
            return members.iter().map(|member| self.field(node, member)).collect();
        }
        if node.children().any(|child| child.is_element()) {
            bail!(
                Unsupported,
                "from_xml cannot read <{}> as {kind}, since it has elements inside.",
                node.tag_name().name()
            );
        }
        Ok(self.value(&own_text(node), kind))
    }

    fn field(&mut self, parent: Node<'_, '_>, Member { name, kind }: &Member) -> Result<Value> {
        if !kind.is_nested() {
            if let Some(text) = name.strip_prefix('_').and_then(|attribute| parent.attribute(attribute)) {
                return Ok(self.value(text, kind));
            }
            if name == OWN_TEXT {
                return Ok(Some(own_text(parent))
                    .filter(|text| !text.trim().is_empty())
                    .map(|text| self.value(&text, kind))
                    .into());
            }
        }
        let children: Vec<_> = parent.children().filter(|child| child.tag_name().name() == name).collect();
        match (kind, children.last()) {
            (_, None) => Ok(Value::Null),
            (Type::Array(element), _) => {
                let was_sound = std::mem::replace(&mut self.is_sound, true);
                let items = children.iter().map(|child| self.element(*child, element)).collect();
                // Spark keeps some of the items, depending on where the fault lies.
                if !std::mem::replace(&mut self.is_sound, was_sound) {
                    bail!(Unsupported, "from_xml does not support a <{name}> that does not fit the array's {element}.");
                }
                items
            }
            (_, Some(last)) => self.element(*last, kind),
        }
    }

    fn value(&mut self, text: &str, kind: &Type) -> Value {
        let text = match (text.trim(), kind) {
            ("", Type::String) => "",
            ("", _) => return Value::Null,
            ("1", Type::Boolean) => "true",
            ("0", Type::Boolean) => "false",
            (trimmed, _) => trimmed,
        };
        let value = self.options.read(text, kind);
        self.is_sound &= value.is_some();
        value.into()
    }
}

fn own_text(node: Node<'_, '_>) -> String {
    node.children().filter(Node::is_text).filter_map(|child| child.text()).collect()
}
