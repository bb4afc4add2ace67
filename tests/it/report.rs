//! Tests what reports hold, that their commands run, and that table text stays text.

use std::fs;

use serde_json::json;

use crate::support::*;

const COLUMNS: &str = "id long, note string, amount long";
/// The table's name, plain and escaped for HTML. Windows allows no angle brackets in a folder's name.
const NAME: [&str; 2] = if cfg!(windows) { ["it's &b", "it's &amp;b"] } else { ["it's <b>", "it's &lt;b&gt;"] };

fn incident() -> Fixture {
    let fixture = Fixture::named(NAME[0]);
    fixture.commit([plain_protocol(), metadata(fields(COLUMNS), &[], json!({}))]);
    fixture.commit([fixture.add("a.parquet", COLUMNS, "1,<script>alert(1)</script>,10\n2,a|b `c` [d](e),20")]);
    let info = json!({ "commitInfo": {
        "operation": "UPDATE", "timestamp": days_ago(1), "userName": "<img src=x> @all",
        "operationParameters": { "predicate": "id < 3 & \"x\"\n# y" },
    } });
    let add = fixture.add("b.parquet", COLUMNS, "1,<script>alert(1)</script>,1000\n2,a|b `c` [d](e),2000");
    fixture.commit([info, remove("a.parquet", 1), add]);
    fixture
}

fn report(fixture: &Fixture, versions: [&str; 2], name: &str) -> String {
    let path = fixture.sibling(name);
    output(&["report", fixture.path(), versions[0], versions[1], "--output", path.to_str().unwrap()]);
    fs::read_to_string(path).unwrap()
}

#[test]
fn html_has_the_whole_story_and_no_markup_from_the_table() {
    let page = report(&incident(), ["1", "2"], "page.html");
    assert_has(
        &page,
        &[
            &format!("Report on version 2 of {}", NAME[1]),
            "2 rows updated",
            "&lt;img src=x&gt; @all",
            "id &lt; 3 &amp;",
        ],
    );
    assert_has(
        &page,
        &["+2,970", "sum(amount) jumped 100-fold at v2", "<svg", "<del>10</del> → <ins>1000</ins>", "&lt;script&gt;"],
    );
    assert!(!["<script", "<img", "<b>", "<link", "href"].iter().any(|markup| page.contains(markup)));
}

#[test]
fn markdown_keeps_table_text_in_code_spans_and_its_commands_run() {
    let fixture = incident();
    let page = report(&fixture, ["2", "2"], "page.md");
    assert_has(
        &page,
        &["| `<img src=x> @all` |", "`id < 3 & \"x\"\\n# y`", "| ``a\\|b `c` [d](e)`` |", "`10` → **`1000`**"],
    );
    let commands: Vec<&str> = page.lines().filter(|line| line.starts_with("deltaglass ")).collect();
    assert_eq!(commands.len(), 4);
    for command in commands {
        let words = shlex::split(command).unwrap();
        assert!(!output(&Vec::from_iter(words[1..].iter().map(String::as_str))).is_empty());
    }
    assert_eq!(fixture.table().latest_version(), 2);
}

#[test]
fn a_report_says_when_the_rows_are_gone_and_needs_a_known_format() {
    let fixture = incident();
    assert_has(&report(&fixture, ["0", "2"], "range.md"), &["versions 1 to 2", "2 rows inserted", "count(*)"]);
    fs::remove_file(fixture.root.join("a.parquet")).unwrap();
    assert_has(&report(&fixture, ["1", "2"], "gone.md"), &["The rows cannot be shown", "| Update |"]);
    let path = fixture.sibling("page.pdf");
    assert_has(&refusal(&["report", fixture.path(), "1", "2", "--output", path.to_str().unwrap()]), &[".html or .md"]);
    assert!(!path.exists());
}

#[test]
fn markdown_escapes_pipes_emphasis_and_emoji_codes() {
    let fixture = Fixture::empty();
    let columns = r"id long, a\|<i> string, “_b_” long, :100: long";
    fixture.commit([plain_protocol(), metadata(fields(columns), &[], json!({}))]);
    fixture.commit([fixture.add("a.parquet", columns, "1,x\\\\|<b>|\\|,2,3\n2,y\u{2028}z,2,3")]);
    let page = report(&fixture, ["1", "1"], "page.md");
    assert_has(&page, &[r"| `a\`\|`<i>` | `“_b_”` | `:100:` |", r"| `x\\`\|`<b>\|\`\| |", r"`y\u2028z`"]);
}

#[test]
#[cfg(unix)]
fn a_command_in_a_report_reaches_its_table_through_a_shell_and_passes_on_no_guessed_key() {
    let fixture = Fixture::named("a\n'$(b)' !c");
    fixture.commit([plain_protocol(), metadata(fields(ID_NAME), &[], json!({}))]);
    fixture.commit([fixture.add("a.parquet", ID_NAME, "1,Ann\n2,Bob")]);
    fixture.commit([remove("a.parquet", 1), fixture.add("b.parquet", ID_NAME, "1,Ann\n2,Rob")]);
    let page = report(&fixture, ["2", "2"], "page.md");
    let revert = page.lines().find(|line| line.starts_with("deltaglass revert")).unwrap();
    let script = revert.replacen("deltaglass", "printf '%s|'", 1);
    let words = output_of(std::process::Command::new("bash").args(["-c", &script])).stdout;
    assert_eq!(String::from_utf8(words).unwrap(), format!("revert|{}|2|", fixture.path()));
}
