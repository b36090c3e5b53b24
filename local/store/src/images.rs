//! Images are stored once each, apart from the rows that show them, for as long as something uses them.

use anyhow::{Result, bail};
use base64::prelude::*;
use mework_models::{Image, ImageSource, REFERENCE_LENGTH};
use mework_protocol::{
    ids::ConversationId,
    words::{self, WrongCall},
};
use rusqlite::{Connection, OptionalExtension, params};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Store,
    damage::{self, BadRow, Subject},
    json,
};

pub(super) const CHANGED_BYTES: &str = "its bytes have changed";

#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    Conversation(&'a str),
    Preset(&'a str),
}

/// Rows that can show images.
struct Holder {
    table: &'static str,
    owner_column: &'static str,
    condition: &'static str,
}

const HOLDERS: [Holder; 3] = [
    Holder { table: "entries", owner_column: "conversation", condition: "TRUE" },
    Holder { table: "parts", owner_column: "conversation", condition: "kind IN ('composer', 'queued')" },
    Holder { table: "presets", owner_column: "name", condition: "TRUE" },
];

pub(super) fn reference_to(media_type: &str, bytes: &[u8]) -> String {
    blake3::Hasher::new().update(media_type.as_bytes()).update(b"\0").update(bytes).finalize().to_string()
}

/// Turns each whole image into a reference, and records that `owner` uses it.
pub(super) fn keep(connection: &Connection, owner: Owner, images: &mut [Image]) -> rusqlite::Result<()> {
    for image in images {
        if !keep_one(connection, owner, image)? {
            let reference = words::headline(image.reference().unwrap_or_default(), REFERENCE_LENGTH);
            let wrong = WrongCall(format!(
                "no image of that type has the reference {reference}. Attach it again, or if a conversation shows it, run `mework repair`"
            ));
            return Err(rusqlite::Error::ToSqlConversionFailure(wrong.into()));
        }
    }
    Ok(())
}

/// False for a reference to an image that is not stored.
fn keep_one(connection: &Connection, owner: Owner, image: &mut Image) -> rusqlite::Result<bool> {
    let media_type = image.media_type().to_owned();
    let reference = match &*image {
        Image::Stored { reference, .. } => {
            let sql = "SELECT 1 FROM images WHERE reference = ? AND media_type = ?";
            if !connection.prepare_cached(sql)?.exists([reference, &media_type])? {
                return Ok(false);
            }
            reference.clone()
        }
        Image::Whole { base64, .. } => {
            // Version 2 let a composer hold any text as an image. Such a one stays as it is.
            let Ok(bytes) = BASE64_STANDARD.decode(&**base64) else { return Ok(true) };
            let reference = reference_to(&media_type, &bytes);
            let sql = "INSERT OR IGNORE INTO images VALUES (?, ?, ?)";
            connection.prepare_cached(sql)?.execute(params![reference, media_type, bytes])?;
            reference
        }
    };
    let (sql, name) = match owner {
        Owner::Conversation(id) => ("INSERT OR IGNORE INTO image_uses VALUES (?, ?, NULL)", id),
        Owner::Preset(name) => ("INSERT OR IGNORE INTO image_uses VALUES (?, NULL, ?)", name),
    };
    connection.prepare_cached(sql)?.execute([&reference, name])?;
    *image = Image::Stored { media_type, reference };
    Ok(true)
}

pub(super) fn delete_unused(connection: &Connection) -> rusqlite::Result<usize> {
    let sql =
        "DELETE FROM images WHERE reference IN (SELECT reference FROM images EXCEPT SELECT image FROM image_uses)";
    connection.execute(sql, [])
}

/// Does what [`keep`] does for every row, and takes out each reference to an image that is missing. Returns the owner
/// of each of those.
///
/// It works on the JSON, so that the migration to version 3 does not depend on today's types.
pub(super) fn keep_all(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let mut losses = Vec::new();
    for Holder { table, owner_column, condition } in HOLDERS {
        let sql = format!("SELECT rowid FROM {table} WHERE {condition} AND instr(body, '\"images\":[')");
        let rowids: Vec<i64> = connection.prepare(&sql)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let mut select = connection.prepare(&format!("SELECT {owner_column}, body FROM {table} WHERE rowid = ?"))?;
        let mut update = connection.prepare(&format!("UPDATE {table} SET body = ? WHERE rowid = ?"))?;
        for rowid in rowids {
            let (name, body) = select.query_row([rowid], |row| {
                Ok((damage::text_of(row.get_ref(0)?), damage::parse::<Value>(row.get_ref(1)?)))
            })?;
            // A row that can't be read is named when something needs it.
            let Ok(mut body) = body else { continue };
            let (owner, noun) = match table {
                "presets" => (Owner::Preset(&name), "preset"),
                _ => (Owner::Conversation(&name), "conversation"),
            };
            for _ in 0..keep_within(connection, owner, &mut body)? {
                losses.push(format!("an image of the {noun} {name}"));
            }
            update.execute(params![json(&body), rowid])?;
        }
    }
    Ok(losses)
}

/// Returns how many were missing.
fn keep_within(connection: &Connection, owner: Owner, body: &mut Value) -> rusqlite::Result<usize> {
    let mut missing = 0;
    if let Some(Value::Array(images)) = body.get_mut("images") {
        for value in std::mem::take(images) {
            let Ok(mut image) = Image::deserialize(&value) else {
                images.push(value);
                continue;
            };
            match keep_one(connection, owner, &mut image)? {
                true => images.push(serde_json::json!(image)),
                false => missing += 1,
            }
        }
    }
    // A call's, a queued message's and a preset's.
    for name in ["result", "content", "template"] {
        let inner = match body.get_mut(name) {
            Some(Value::Array(messages)) => messages,
            Some(one) => std::slice::from_mut(one),
            None => continue,
        };
        for inner in inner {
            missing += keep_within(connection, owner, inner)?;
        }
    }
    Ok(missing)
}

impl Store {
    pub fn image(&self, reference: &str) -> Result<Image> {
        let (media_type, bytes) = self.checked_image(reference)?;
        Ok(Image::Whole { media_type, base64: BASE64_STANDARD.encode(bytes).into() })
    }

    pub fn whole(&self, image: &Image) -> Result<Image> {
        image.reference().map_or_else(|| Ok(image.clone()), |reference| self.image(reference))
    }

    /// Lets go of the images that a conversation no longer shows, since entries were deleted or its composer changed.
    pub fn keep_only_images<'a>(&self, id: ConversationId, shown: impl Iterator<Item = &'a Image>) -> Result<()> {
        let shown: Vec<&str> = shown.filter_map(Image::reference).collect();
        let sql = "DELETE FROM image_uses WHERE conversation = ? AND image NOT IN (SELECT value FROM json_each(?))";
        if self.execute(sql, [id.to_string(), json(&shown)])? > 0 {
            self.give_space_back();
        }
        Ok(())
    }

    /// Its media type and its bytes.
    fn checked_image(&self, reference: &str) -> Result<(String, Vec<u8>)> {
        let sql = "SELECT media_type, bytes FROM images WHERE reference = ?";
        let (media_type, bytes): (String, Vec<u8>) = self.of_image(sql, reference, |row| row.try_into())?;
        if reference_to(&media_type, &bytes) != reference {
            bail!(BadRow::new(self.file.path(), Subject::Image, reference.into(), CHANGED_BYTES));
        }
        Ok((media_type, bytes))
    }

    fn of_image<T>(
        &self,
        sql: &str,
        reference: &str,
        read: impl FnOnce(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<T> {
        match self.file.read(|connection| connection.prepare_cached(sql)?.query_row([reference], read).optional())? {
            Some(found) => Ok(found),
            None => bail!(
                "Local: {} has no image {}. If a conversation still shows it, run `mework repair`",
                self.file.path().display(),
                words::headline(reference, REFERENCE_LENGTH)
            ),
        }
    }
}

impl ImageSource for Store {
    fn base64_length(&self, reference: &str) -> Result<u64, String> {
        let sql = "SELECT length(bytes) FROM images WHERE reference = ?";
        let bytes: u32 = self.of_image(sql, reference, |row| row.get(0)).map_err(|error| format!("{error:#}"))?;
        Ok(u64::from(bytes).div_ceil(3) * 4)
    }

    fn base64(&self, reference: &str) -> Result<String, String> {
        let (_, bytes) = self.checked_image(reference).map_err(|error| format!("{error:#}"))?;
        Ok(BASE64_STANDARD.encode(bytes))
    }
}
