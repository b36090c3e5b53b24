import { expect, test } from "./fixtures.js";
import { call, say } from "./stage.js";

const headings = (within) => within.locator(".diff-heading");

test("one diff of several files has a heading for each, and lines that look like headings stay lines", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh("mkdir db; (seq 20; echo '-- old note') >db/a.sql; printf 'one\\ntwo' >z.txt");
  await user.open();
  const edits = [
    { path: "db/a.sql", old_text: "\n9\n", new_text: "\nnine\n" },
    { path: "db/a.sql", old_text: "-- old note", new_text: "++ new note" },
    { path: "z.txt", old_text: "two", new_text: "2" },
  ];
  await stage.replies(call("edit", { edits }), say("Edited."));
  await user.send("edit both");
  const card = page.getByRole("region", { name: "Approval" });
  const expectTheDiff = async (within) => {
    await expect(headings(within)).toHaveText(["db/a.sql", "z.txt"]);
    await expect(within.locator(".line.removed")).toHaveText(["99", "21-- old note", "2two"]);
    await expect(within.locator(".line.added")).toHaveText(["9nine", "21++ new note", "22"]);
    await expect(within.locator(".line.note")).toHaveText(["⋯"]);
  };
  await expectTheDiff(card);
  await user.inspect("diff-card");
  await user.click("Allow once");
  await expect(user.timeline).toContainText("Edited.");
  await expectTheDiff(user.timeline);
  await expect(user.timeline.locator(".diff-size")).toHaveText("+3 −3");
  await user.inspect("diff-of-several");
});

test("a patch shows what it creates and deletes, and a lone file is named once", async ({ user, stage }) => {
  stage.append(".mework/config.toml", "[providers.lab.models.gpt-5]\n");
  await stage.sh("echo gone >old.txt; echo kept >kept.txt");
  await user.open();
  await user.choose("Model", "lab/gpt-5");
  await user.choose("Security level", "Full access");
  const input = "*** Begin Patch\n*** Add File: new.txt\n+fresh\n*** Delete File: old.txt\n*** End Patch";
  await user.turn(
    "patch",
    call("apply_patch", { input }),
    call("edit", { path: "kept.txt", old_text: "kept", new_text: "named" }),
    call("edit", { glob: "*.txt", old_text: "named", new_text: "renamed" }),
  );
  await expect(headings(user.entry("apply_patch"))).toHaveText([/new\.txt\s*New/, /old\.txt\s*Deleted/]);
  await expect(user.entry("edit kept.txt").locator(".diff")).toHaveText("1kept1named");
  await expect(headings(user.entry("named → renamed"))).toHaveText("kept.txt");
  await user.inspect("diff-of-a-patch");
});

test("a file that follows a diff that was cut short still has its heading", async ({ user, stage }) => {
  await stage.sh("printf 'old %01000d\\n' $(seq 120) >a.txt; echo old >b.txt");
  await user.open();
  await user.choose("Security level", "Full access");
  await user.turn("rename", call("edit", { glob: "*.txt", old_text: "old", new_text: "new" }));
  await expect(user.timeline.locator(".line.note")).toContainText(["more lines of this diff are not shown"]);
  await expect(headings(user.timeline)).toHaveText(["a.txt", "b.txt"]);
  await expect(user.timeline.locator(".line.added")).toHaveText(["1new"]);
});
