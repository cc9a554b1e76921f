! gfortran PREFIX/include/jobwatt.f90 regions.f90 -ljobwatt -o regions
! jobwatt run -- ./regions
program regions
  use jobwatt
  implicit none
  integer, parameter :: points = 100000
  real(8), save :: heat(points)
  integer :: i, step

  call jobwatt_begin("setup")
  do i = 1, points
    heat(i) = mod(i, 2)
  end do
  call jobwatt_end("setup")

  call jobwatt_begin("solve")
  do step = 1, 100
    call jobwatt_begin("step")
    do i = 2, points - 1
      heat(i) = (heat(i - 1) + heat(i) + heat(i + 1)) / 3
    end do
    call jobwatt_end("step")
  end do
  call jobwatt_end("solve")

  print "(f4.2)", heat(points / 2)
end program regions
