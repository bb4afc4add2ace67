//! What each command does, and why one may not be available.

use super::dialog::{CodeForm, Dialog, Payload, SaveForm};
use super::maintenance::Maintenance;
use super::opening::Aim;
use super::school::School;
use super::session::Session;
use super::{App, Command, Effect, Picture, Tab};
use crate::delta::error;
use crate::delta::maintain::Operation;
use crate::learn::demo;

impl App {
    /// Why a command cannot run now.
    pub fn obstacle(&self, command: &Command) -> Option<String> {
        use Command::*;
        let session = self.session.as_ref().filter(|session| !session.is_preview());
        let why = match (command, session) {
            (Quit, _) => return None,
            _ if self.dialog.as_ref().is_some_and(Dialog::is_writing) => {
                "Wait for the running operation, or cancel it."
            }
            (Back, _) if self.back.is_empty() => "There is nowhere to go back to.",
            (Forward, _) if self.forward.is_empty() => "There is nowhere to go forward to.",
            (ToggleReadOnly, _) if self.launched_read_only => "deltaglass was started with --read-only.",
            (GoOnLearning, _) if self.school.is_none() => "Open the lessons first.",
            (AskForPath | Browse | Open(_) | OpenDemo | Close | Refresh | Back | Forward, _)
            | (Learn | GoOnLearning | ShowLessonStep(_) | ResetLesson | Palette | Shortcuts | SetTheme(_), _)
            | (ToggleLocalTime | ToggleReadOnly | ToggleTimeAxis | ToggleStreamBreaks, _) => return None,
            (_, None) => "Open a table first.",
            (Maintain(_), _) if self.is_read_only() => "Read-only mode is on.",
            (Maintain(Operation::Restore), Some(session)) if session.cursor.is_latest() => {
                "Select an earlier version to restore."
            }
            (Maintain(operation), Some(session)) => return session.overview.refusals[*operation as usize].clone(),
            (Export, Some(session)) if session.shown.is_none() => "Show some rows first, in Rows, Changes or SQL.",
            _ => return None,
        };
        Some(why.into())
    }

    pub fn run(&mut self, command: Command) {
        use Command::*;
        if let Some(why) = self.obstacle(&command) {
            if matches!(command, Maintain(_) | Export) {
                self.tell(why);
            }
            return;
        }
        if matches!(command, Open(_) | OpenDemo | Close | First | Latest | GoTo(_) | Select(_) | Show(_))
            || matches!(command, CompareWith(_) | ShowRowsOf(_) | ShowLogEntry(..))
        {
            self.mark_place();
        }
        self.dialog.take_if(|dialog| matches!(dialog, Dialog::Palette { .. }));
        match command {
            AskForPath => self.dialog = Some(Dialog::Open),
            Browse if self.picking.is_none() => {
                let pick = || rfd::FileDialog::new().set_title("Open a Delta table").pick_folder();
                self.picking = Some(self.jobs.start(move |_| Ok(pick().map(|path| path.to_string_lossy().into()))));
            }
            Open(text) => {
                self.notice = None;
                self.open(move |_| Ok(text), Aim::default());
            }
            OpenDemo => {
                let folder = self.home.demo();
                self.open(move |progress| Ok(demo::write(&folder, progress)?.to_string_lossy().into()), Aim::default());
            }
            Close => (self.session, self.lake, self.opening, self.dialog) = (None, None, None, None),
            Quit => self.effects.push(Effect::Quit),
            Refresh => {
                self.jobs.retry_failed();
                self.session.iter_mut().for_each(Session::reload);
            }
            Back | Forward => self.retrace(matches!(command, Back)),
            AskForVersion => self.dialog = Some(Dialog::GoTo(String::new())),
            GoTo(text) => {
                let Some(session) = &mut self.session else { return };
                let base = session.cursor.pinned_base.map(|step| session.cursor.table.version(step));
                let landed = text.parse().and_then(|at| session.land(&Aim { at, base, ..Aim::default() }));
                self.dialog.take_if(|_| landed.is_ok());
                self.notice = None;
                self.report(landed);
            }
            Maintain(operation) => {
                let cursor = self.session.as_ref().map(|session| &session.cursor);
                self.dialog = cursor.map(|cursor| Dialog::Maintain(Box::new(Maintenance::new(operation, cursor))));
            }
            Export => {
                let Some((session, sheet)) =
                    self.session.as_ref().and_then(|session| Some((session, session.shown.clone()?)))
                else {
                    return;
                };
                self.dialog =
                    Some(Dialog::Save(SaveForm::new(Payload::Rows(sheet), &session.file_name(session.tab.name()))));
            }
            CopyCode => self.dialog = self.session.as_ref().map(|session| Dialog::Code(CodeForm::new(session))),
            SavePicture(picture) => {
                self.session
                    .iter_mut()
                    .filter(|_| picture == Picture::Files)
                    .for_each(|session| session.show(Tab::Files));
                self.effects.push(Effect::Capture(picture));
            }
            CopyCells(sheet, rows, columns) => {
                self.copying = Some(self.jobs.start(move |_| sheet.copy(rows, &columns)))
            }
            Learn if self.school.is_some() => self.school = None,
            Learn => self.school = Some(School::new(self.home.sandbox(), &self.jobs)),
            ShowLessonStep(step) => self.show_lesson_step(step),
            GoOnLearning => self.go_on_learning(),
            ResetLesson => self.reset_lesson(),
            Palette => self.dialog = Some(Dialog::Palette { search: String::new(), chosen: 0 }),
            Shortcuts => self.dialog = Some(Dialog::Shortcuts),
            SetTheme(theme) => self.settings.theme = theme,
            ToggleLocalTime => self.settings.local_time ^= true,
            ToggleStreamBreaks => self.settings.mark_stream_breaks ^= true,
            ToggleTimeAxis => self.time_axis ^= true,
            ToggleReadOnly => {
                self.settings.read_only ^= true;
                self.dialog.take_if(|dialog| matches!(dialog, Dialog::Maintain(_)));
            }
            within_table => self.session.iter_mut().for_each(|session| session.run(within_table.clone())),
        }
    }

    /// Asks where to save a picture that the window has taken.
    pub fn offer_picture(&mut self, picture: Picture, image: Option<image::RgbaImage>) {
        let (Some(session), Some(image)) = (&self.session, image) else {
            return self.complain(&error!(Invalid, "there is nothing to take a picture of."));
        };
        let name = session.file_name(if picture == Picture::Files { "files" } else { "timeline" });
        self.dialog.get_or_insert(Dialog::Save(SaveForm::new(Payload::Picture(image.into()), &name)));
    }
}
