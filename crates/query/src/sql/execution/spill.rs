//! The files that sorts and joins spill to. They have no names, so that even a kill leaves none behind.

use std::io::{self, Write};
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::common::Result;
use datafusion::execution::{SpillFile, SpillWriter, TempFileFactory};
use futures::Stream;

use crate::rows::spool::ScratchFile;

const BLOCK: u64 = 128 << 10;

pub struct Spills;

#[derive(Clone, Default)]
struct Spill(Arc<ScratchFile>);

impl TempFileFactory for Spills {
    fn create_temp_file(&self, _: &str) -> Result<Arc<dyn SpillFile>> {
        Ok(Arc::new(Spill::default()))
    }
}

impl SpillFile for Spill {
    fn size(&self) -> Option<u64> {
        self.0.size().ok()
    }

    fn read_stream(&self) -> Result<Pin<Box<dyn Stream<Item = Result<Bytes>> + Send>>> {
        // The file may still be growing, so its size is asked before each block.
        let blocks = futures::stream::try_unfold((self.0.clone(), 0), |(file, start)| async move {
            let end = file.size()?.min(start + BLOCK);
            if end == start {
                return Ok(None);
            }
            Ok(Some((Bytes::from(file.read(&(start..end))?), (file, end))))
        });
        Ok(Box::pin(blocks))
    }

    fn open_writer(&self) -> Result<Box<dyn SpillWriter>> {
        Ok(Box::new(self.clone()))
    }
}

impl Write for Spill {
    fn write(&mut self, content: &[u8]) -> io::Result<usize> {
        self.0.append(content).map_err(io::Error::other)?;
        Ok(content.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl SpillWriter for Spill {
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
