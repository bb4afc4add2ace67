//! Feeds the Parquet decoder a file's pages, and reads a dictionary only once a page needs it.
//!
//! Writers give up on a dictionary when it reaches a megabyte. Decoding it for rows that lie beyond that point
//! would cost more than the rows do.

use std::sync::Arc;

use deltaglass_table::store::StoredFile;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

#[derive(Clone)]
pub struct FileRowGroups {
    pub file: Arc<StoredFile>,
    pub metadata: Arc<ParquetMetaData>,
    pub chosen: Arc<[usize]>,
}

impl FileRowGroups {
    fn pages(&self, group: usize, leaf: usize) -> Result<SerializedPageReader<StoredFile>> {
        let index = self.metadata.offset_index().and_then(|index| index.get(group)?.get(leaf));
        let locations = index.map(|index| index.page_locations.clone());
        let group = self.metadata.row_group(group);
        SerializedPageReader::new(self.file.clone(), group.column(leaf), group.num_rows() as usize, locations)
    }
}

impl RowGroups for FileRowGroups {
    fn num_rows(&self) -> usize {
        self.row_groups().map(|group| group.num_rows() as usize).sum()
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        Ok(Box::new(Chunks { groups: self.clone(), leaf, done: 0 }))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(self.chosen.iter().map(|&group| self.metadata.row_group(group)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.metadata
    }
}

struct Chunks {
    groups: FileRowGroups,
    leaf: usize,
    done: usize,
}

impl Iterator for Chunks {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        let group = *self.groups.chosen.get(self.done)?;
        self.done += 1;
        let open = || {
            let mut pages = self.groups.pages(group, self.leaf)?;
            let mut dictionary = None;
            if pages.peek_next_page()?.is_some_and(|first| first.is_dict) {
                pages.skip_next_page()?;
                dictionary = Some(self.groups.pages(group, self.leaf)?);
            }
            Ok(Box::new(Chunk { pages, dictionary, held_back: None }) as Box<dyn PageReader>)
        };
        Some(open())
    }
}

impl PageIterator for Chunks {}

struct Chunk {
    pages: SerializedPageReader<StoredFile>,
    /// A reader that is positioned at the dictionary page, until that page has been returned.
    dictionary: Option<SerializedPageReader<StoredFile>>,
    /// The page that needed the dictionary. The decoder asks for it straight afterwards.
    held_back: Option<Page>,
}

impl PageReader for Chunk {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        if self.held_back.is_some() {
            return Ok(self.held_back.take());
        }
        let page = self.pages.get_next_page()?;
        let encoding = page.as_ref().map(Page::encoding);
        let needs_dictionary = matches!(encoding, Some(Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY));
        if needs_dictionary && let Some(mut dictionary) = self.dictionary.take() {
            self.held_back = page;
            return dictionary.get_next_page();
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}

impl Iterator for Chunk {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
