//! The ids of what the controller stores.

mework_shared::id_type!(ConversationId);

mework_shared::id_type!(QueueId);

mework_shared::id_type!(CardId);

mework_shared::id_type!(ProjectId);

mework_shared::id_type!(PhasedTaskId);

mework_shared::id_type!(MoveId);
