use super::{Step, sync::Sync};
impl Sync<'_> {
    pub fn back_up(&self) -> Vec<Step> { Vec::new() }
    pub fn back_up_children(&self) -> Vec<Step> { Vec::new() }
    pub fn finish_backup(&self) -> Vec<Step> { Vec::new() }
}
