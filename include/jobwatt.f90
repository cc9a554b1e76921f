! Marks code regions for jobwatt. Compile this file with your program, and link with -ljobwatt.
module jobwatt
  use, intrinsic :: iso_c_binding, only: c_char, c_null_char
  implicit none
  private
  public :: jobwatt_begin, jobwatt_end

  interface
    subroutine c_begin(name) bind(c, name="jobwatt_begin")
      import :: c_char
      character(kind=c_char), intent(in) :: name(*)
    end subroutine c_begin

    subroutine c_end(name) bind(c, name="jobwatt_end")
      import :: c_char
      character(kind=c_char), intent(in) :: name(*)
    end subroutine c_end
  end interface

contains

  ! Trailing blanks are no part of a name. Recursive, so that threads share no local storage.
  recursive subroutine jobwatt_begin(name)
    character(len=*), intent(in) :: name
    call c_begin(trim(name)//c_null_char)
  end subroutine jobwatt_begin

  recursive subroutine jobwatt_end(name)
    character(len=*), intent(in) :: name
    call c_end(trim(name)//c_null_char)
  end subroutine jobwatt_end

end module jobwatt
